"""The dashboard's parts. Nothing outside this package and the pages imports Streamlit."""
