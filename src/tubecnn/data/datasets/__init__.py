"""One reader for each dataset."""
