#!/usr/bin/python3
"""validate.py SCHEMA MANIFESTS: for each text in a JSON list, prints what the schema objects to, or null.

The interpreter is Debian's, since python3-jsonschema is installed for that one.
"""

import json
import pathlib
import sys
import tomllib

import jsonschema

schema, manifests = (json.loads(pathlib.Path(path).read_text()) for path in sys.argv[1:])
draft = jsonschema.validators.validator_for(schema, default=None)
draft.check_schema(schema)
validator = draft(schema)
faults = (next(validator.iter_errors(tomllib.loads(text)), None) for text in manifests)
json.dump([fault and fault.message for fault in faults], sys.stdout)
