"""Tables, charts and highlighted text, free of Streamlit so that reports can use them too."""
