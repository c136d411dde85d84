"""Altair charts. A builder takes a DataFrame and knows nothing of Streamlit."""
