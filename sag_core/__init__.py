"""SAG Lens: explainable short-answer grading. docs/library.md shows the calls for a notebook."""
