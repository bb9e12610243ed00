"""What PIs ask for, and what was decided."""
