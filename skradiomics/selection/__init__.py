"""Feature selectors: tables in, tables out."""
