"""What Custos's records have and Tenure's own do not."""
