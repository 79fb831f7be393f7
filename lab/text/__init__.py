"""Language rules that need no model: words, sentences, dates, and how two facts relate."""
