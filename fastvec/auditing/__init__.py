"""The audit: every measure of bias and quality, before and after debiasing, side by side."""

from fastvec.auditing._audit import audit
from fastvec.auditing._report import Measure, Report, check_destination

__all__ = ["Measure", "Report", "audit"]
