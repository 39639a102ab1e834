"""The report of `compare`."""

from omigauge.render.document import Kind

KIND = Kind("Does integration help?", lambda _: (), lambda _: (), lambda _: (), ())
