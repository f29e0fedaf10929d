"""Image steps. Each file holds one operation and its thin estimator."""
