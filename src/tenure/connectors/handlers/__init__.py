"""The connector that runs the commands of a site, by resource type."""
