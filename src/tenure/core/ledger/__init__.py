"""Service units: what things cost, and what an allocation has left."""
