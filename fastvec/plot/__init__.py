"""What figures and pages share: layouts, labels and templates."""
