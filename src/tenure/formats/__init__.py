"""One reader for each outside format: text in, core values out."""
