"""The audit: every measure of bias and quality, before and after debiasing, side by side."""

from fastvec.auditing._audit import audit
from fastvec.auditing._measure import Measure
from fastvec.auditing._report import Report, check_destination

__all__ = ["Measure", "Report", "audit"]
