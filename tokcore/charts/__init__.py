"""Altair charts. Each takes a DataFrame, and knows neither a result's class nor Streamlit."""
