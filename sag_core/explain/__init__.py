"""Every way of saying which words mattered, as one weight for each word. Importing is cheap."""
