"""Charts and highlighted answers in the size and type of a paper, as PDF, SVG and LaTeX."""
