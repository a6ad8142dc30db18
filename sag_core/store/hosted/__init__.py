"""What is stored for a team or a demo: visitors' keys, passes and LLM servers."""
