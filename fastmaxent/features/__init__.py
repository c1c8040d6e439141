"""Raw input to CSR: texts, dicts and tables."""
