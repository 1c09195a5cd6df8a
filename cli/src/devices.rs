//! The `devices` command.

use std::io::Write;

use serde_json::{Value, json};
use spectile::devices::{Advice, DeviceInfo, Workload};
use spectile::files::Progress;
use spectile::gpu::Readiness;
use spectile::{Complex, Cpu};

use crate::args::DevicesCommand;
use crate::output::Failure;
use crate::progress;

/// The advice is for a search of this many samples.
const LEN: usize = 1 << 24;
const JOB: &str = "a search of 2^24 complex f32 samples in the host's memory";

pub fn devices(command: &DevicesCommand, out: &mut impl Write) -> Result<(), Failure> {
    let readiness = progress::watch(&Progress::new(), "measuring", || Readiness::measure(&Cpu::new()));
    let advice = readiness.advise(&Workload::search::<Complex<f32>>(LEN));
    if !command.json {
        writeln!(
            out,
            "{}\n\nrecommended for {JOB}: {}",
            readiness.to_string().trim_end(),
            advice.recommended
        )?;
        return Ok(advice.reasons.iter().try_for_each(|reason| writeln!(out, "  {reason}"))?);
    }
    let inventory = &readiness.inventory;
    let unavailable = inventory
        .unavailable
        .iter()
        .map(|absent| json!({"backend": absent.api.name(), "reason": absent.to_string()}));
    let object = json!({
        "devices": Vec::from_iter(inventory.devices.iter().map(|info| describe(info, &readiness, &advice))),
        "recommended": advice.recommended.to_string(),
        "recommended_for": JOB,
        "reasons": advice.reasons,
        "unavailable": Vec::from_iter(unavailable),
    });
    Ok(writeln!(out, "{object}")?)
}

fn describe(info: &DeviceInfo, readiness: &Readiness, advice: &Advice) -> Value {
    let speeds = readiness.speeds_of(info.id).map(|speeds| {
        json!({
            "memory_bytes_per_second": speeds.memory,
            "transfer_bytes_per_second": speeds.transfer,
            "latency_seconds": speeds.latency,
            "operations_per_second": speeds.arithmetic,
        })
    });
    let estimate = advice.candidates.iter().find(|candidate| candidate.device == info.id).map(|candidate| {
        json!({
            "seconds": candidate.seconds,
            "speed_up": candidate.speed_up,
            "score": candidate.score,
            "batch": candidate.batch.as_ref().ok(),
            "unfit": candidate.batch.as_ref().err().map(ToString::to_string),
        })
    });
    json!({
        "id": info.id.to_string(),
        "backend": info.backend().name(),
        "name": info.name,
        "aliases": Vec::from_iter(info.aliases.iter().map(ToString::to_string)),
        "driver": info.driver,
        "is_software": info.is_software,
        "bus_address": info.bus_address,
        "memory_bytes": info.memory_bytes,
        "free_memory_bytes": info.free_memory_bytes,
        "compute_capability": info.compute_capability.map(|(major, minor)| format!("{major}.{minor}")),
        "compute_units": info.compute_units,
        "workgroup_threads": info.workgroup_threads,
        "workgroup_bytes": info.workgroup_bytes,
        "simd": info.simd,
        "f16": info.f16,
        "f64": info.f64,
        "int8": info.int8,
        "tensor_cores": info.tensor_cores,
        "speeds": speeds,
        "estimate": estimate,
    })
}
