from opgrader.plugin import configure

c = get_config()  # noqa: F821

# Has nbgrader's own commands grade as `opbook grade` does. Settings of your own go below it.
configure(c, __file__)

from nbgrader.plugins import BasePlugin


class TenPercent(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return score / 10


c.AssignLatePenalties.plugin_class = TenPercent
