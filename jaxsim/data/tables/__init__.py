"""Any table, from a file or a data frame, a block of rows at a time. It knows no column's role."""
