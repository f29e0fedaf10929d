import os

# Read by SciPy on import. Without it, scikit-learn skips its array API check.
os.environ["SCIPY_ARRAY_API"] = "1"
