"""The report of an evaluation: a document of text, tables and figures."""
