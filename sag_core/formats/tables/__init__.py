"""The tables that SAG Lens itself defines, and the gradebooks that it writes."""
