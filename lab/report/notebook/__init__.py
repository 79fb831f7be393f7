"""Shows hits one question at a time: `lab.search` and the explorer."""
