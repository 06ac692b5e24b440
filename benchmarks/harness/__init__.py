"""What benchmarks/compare.py is made of: jobs measure, suites compare, and the report shows."""
