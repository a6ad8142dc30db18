"""Readers for the exports of other annotation tools. Each gives `Markup`, still to be placed."""
