"""From a table or a folder to X, and checks of what it holds."""
