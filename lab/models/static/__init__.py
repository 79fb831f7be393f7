"""The static encoder of the pipeline `fast`: a table with a vector for each token."""
