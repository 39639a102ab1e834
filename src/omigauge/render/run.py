"""The report of `run`."""

from omigauge.render.document import Kind

KIND = Kind("Does integration help?", lambda _: (), lambda _: (), lambda _: (), ())
