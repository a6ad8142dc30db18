"""What a data set holds, and the changes that an import or an edit makes to it."""
