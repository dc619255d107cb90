"""Tables: from text or a workbook to cells, and from cells to numbers or names."""
