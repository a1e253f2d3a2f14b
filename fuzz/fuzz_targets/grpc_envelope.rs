#![no_main]

use quorate::fuzzing::GRPC_ENVELOPE as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
