"""The pages' widgets: the only part of `sag_core` that imports Streamlit."""
