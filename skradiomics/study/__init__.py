"""Settings, ready-made models, and running a study."""
