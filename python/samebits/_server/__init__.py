"""The server behind `samebits serve`. See docs/serving.md."""
