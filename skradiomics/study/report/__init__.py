"""The report of a study: an evaluation's, with what a paper also needs."""
