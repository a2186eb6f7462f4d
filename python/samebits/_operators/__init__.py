"""The operators, by the page of the manual that has their formulas in full."""
