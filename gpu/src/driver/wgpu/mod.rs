//! wgpu: Vulkan, Metal, DX12, OpenGL and WebGPU.
//!
//! Errors are caught in scopes, so an application that shares its device keeps its own handlers.

mod adapters;
mod waiting;

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

pub use adapters::{describe, list, open};
use spectile_core::Fault;
use waiting::Signal;
use wgpu::BufferUsages as Usages;

use super::{Driver, Failure, Fill, Limits, Memory, Object, Outcome, Reading, Setup, Source};
use crate::lock;

/// The room for one launch's parameters, a multiple of any alignment that a device may ask for.
const PARAMETER_BYTES: usize = 512;
const MOST_LAUNCHES_IN_SUBMISSION: usize = 64;

/// A buffer, or the part of one that a kernel is given.
pub struct Window {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub len: u64,
}

type Verdict = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

#[derive(Default)]
struct State {
    encoder: Option<wgpu::CommandEncoder>,
    parameters: Vec<u8>,
    /// A browser reports errors late. They are awaited with the next read.
    verdicts: Vec<(Verdict, Fault)>,
    readback: Option<wgpu::Buffer>,
    /// Aligned for any element.
    block: Vec<u64>,
    /// The bytes written since the last submission, and the end of the last one that had many.
    written: usize,
    uploading: Option<Signal>,
}

pub struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    parameters: wgpu::Buffer,
    setup: Setup,
    state: Mutex<State>,
}

fn failure(error: &wgpu::Error, fault: Fault) -> Failure {
    Failure::new(
        if matches!(error, wgpu::Error::OutOfMemory { .. }) { Fault::OutOfMemory } else { fault },
        error,
    )
}

/// Runs `calls`, whose errors are a `fault` unless memory ran out.
fn scoped<T>(
    device: &wgpu::Device,
    state: &mut State,
    fault: Fault,
    calls: impl FnOnce(&mut State) -> T,
) -> Outcome<T> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Internal, Validation, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let mut outcome = Ok(calls(state));
    for scope in scopes.into_iter().rev() {
        let mut verdict: Verdict = Box::pin(scope.pop());
        match verdict.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(error)) => outcome = outcome.and(Err(failure(&error, fault))),
            Poll::Ready(None) => {}
            Poll::Pending => state.verdicts.push((verdict, fault)),
        }
    }
    outcome
}

fn buffer(device: &wgpu::Device, bytes: usize, usage: Usages) -> wgpu::Buffer {
    let label = Some("spectile");
    device.create_buffer(&wgpu::BufferDescriptor {
        label,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    })
}

impl Wgpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, setup: Setup) -> Outcome<Self> {
        // The parameters take their room from the staging memory's.
        let launches = (setup.staging_bytes / (2 * PARAMETER_BYTES)).min(MOST_LAUNCHES_IN_SUBMISSION);
        let (mut state, bytes) = (State::default(), PARAMETER_BYTES * launches);
        let parameters = scoped(&device, &mut state, Fault::Lost, |_| {
            buffer(&device, bytes, Usages::UNIFORM | Usages::COPY_DST)
        })?;
        Ok(Self { device, queue, parameters, setup, state: Mutex::new(state) })
    }

    fn scoped<T>(&self, fault: Fault, calls: impl FnOnce(&mut State) -> T) -> Outcome<T> {
        scoped(&self.device, &mut lock(&self.state), fault, calls)
    }

    fn encoder<'a>(&self, state: &'a mut State) -> &'a mut wgpu::CommandEncoder {
        state.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn submit(&self, state: &mut State) {
        if !state.parameters.is_empty() {
            self.queue.write_buffer(&self.parameters, 0, &state.parameters);
            state.parameters.clear();
        }
        self.queue.submit(state.encoder.take().map(wgpu::CommandEncoder::finish));
    }

    /// wgpu waits for the device when its queue is dropped.
    fn abandon_if_hung(&self, failure: &Failure) {
        if failure.fault == Fault::Hung {
            std::mem::forget((self.device.clone(), self.queue.clone()));
        }
    }

    async fn read_block(&self, from: &Window, offset: usize, to: &mut [u8]) -> Outcome<()> {
        let (len, mapped) = (to.len().next_multiple_of(4) as u64, Signal::default());
        let (readback, verdicts) = self
            .scoped(Fault::Lost, |state| {
                let new =
                    || buffer(&self.device, self.setup.staging_bytes, Usages::MAP_READ | Usages::COPY_DST);
                let readback = state.readback.take().unwrap_or_else(new);
                self.encoder(state).copy_buffer_to_buffer(
                    &from.buffer,
                    from.offset + offset as u64,
                    &readback,
                    0,
                    len,
                );
                self.submit(state);
                let mapped = mapped.clone();
                let done = move |result: Result<(), _>| {
                    mapped.set(result.map_err(|error| Failure::new(Fault::Lost, error)))
                };
                readback.map_async(wgpu::MapMode::Read, ..len, done);
                readback
            })
            .map(|readback| (readback, std::mem::take(&mut lock(&self.state).verdicts)))?;
        for (verdict, fault) in verdicts {
            verdict.await.map_or(Ok(()), |error| Err(failure(&error, fault)))?;
        }
        mapped.wait(&self.device, self.setup).await.inspect_err(|failure| self.abandon_if_hung(failure))?;
        self.scoped(Fault::Lost, |state| {
            let copied = readback.get_mapped_range(..len).map(|bytes| to.copy_from_slice(&bytes[..to.len()]));
            readback.unmap();
            state.readback = Some(readback);
            copied.map_err(|error| Failure::new(Fault::Lost, error))
        })?
    }
}

impl Driver for Wgpu {
    fn limits(&self) -> Limits {
        let limits = self.device.limits();
        let binding_bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        Limits {
            binding_bytes: binding_bytes.try_into().unwrap_or(usize::MAX),
            shared_bytes: limits.max_compute_workgroup_storage_size as usize,
            groups: limits.max_compute_workgroups_per_dimension as usize,
        }
    }

    fn allocate(&self, bytes: usize) -> Outcome<Memory> {
        let usage = Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST;
        let buffer = self.scoped(Fault::Lost, |_| buffer(&self.device, bytes, usage))?;
        Ok(Object::new(Window { buffer, offset: 0, len: bytes as u64 }))
    }

    fn compile(&self, source: &Source) -> Outcome<Object> {
        let buffers =
            source.writes.iter().map(|writes| wgpu::BufferBindingType::Storage { read_only: !writes });
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> =
            (0..).zip([wgpu::BufferBindingType::Uniform].into_iter().chain(buffers)).map(entry).collect();
        let (device, label) = (&self.device, Some(source.name));
        self.scoped(Fault::Compile, |_| {
            let bindings = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
            let layout = wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&bindings)],
                immediate_size: 0,
            };
            let source = wgpu::ShaderSource::Wgsl(source.wgsl.as_str().into());
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&layout)),
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            });
            Object::new((pipeline, bindings))
        })
    }

    fn write(&self, to: &Memory, offset: usize, len: usize, fill: Fill<'_>) -> Outcome<()> {
        // Small enough to stay in the cache between the two copies.
        let (to, block_bytes) = (to.get::<Window>()?, self.setup.staging_bytes / 4);
        for start in (0..len).step_by(block_bytes) {
            let len = block_bytes.min(len - start);
            let earlier = self.scoped(Fault::Lost, |state| {
                // A write comes before all the commands of its submission.
                if state.encoder.is_some() {
                    self.submit(state);
                }
                state.block.resize(block_bytes / 8, 0);
                let block: &mut [u8] = bytemuck::cast_slice_mut(&mut state.block);
                fill(start, &mut block[..len]);
                let at = to.offset + (offset + start) as u64;
                self.queue.write_buffer(&to.buffer, at, &block[..len.next_multiple_of(4)]);
                state.written += len;
                // wgpu holds a copy of all that is in flight, so no more than two blocks may be.
                (state.written >= self.setup.staging_bytes).then(|| {
                    let uploaded = Signal::default();
                    let earlier = state.uploading.replace(uploaded.clone());
                    state.written = 0;
                    self.submit(state);
                    self.queue.on_submitted_work_done(move || uploaded.set(Ok(())));
                    earlier
                })
            })?;
            earlier
                .flatten()
                .map_or(Ok(()), |earlier| earlier.drive(&self.device, self.setup.timeout))
                .inspect_err(|failure| self.abandon_if_hung(failure))?;
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        kernel: &Object,
        buffers: &[&Memory],
        parameters: &[u32],
        groups: usize,
    ) -> Outcome<()> {
        let (pipeline, layout) = kernel.get::<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>()?;
        let windows: Vec<&Window> = buffers.iter().map(|buffer| buffer.get()).collect::<Outcome<_>>()?;
        self.scoped(Fault::Lost, |state| {
            let start = state.parameters.len();
            state.parameters.extend_from_slice(bytemuck::cast_slice(parameters));
            state.parameters.resize(start + PARAMETER_BYTES, 0);
            let own =
                Window { buffer: self.parameters.clone(), offset: start as u64, len: PARAMETER_BYTES as u64 };
            let entries: Vec<_> = (0..)
                .zip([&own].into_iter().chain(windows))
                .map(|(binding, window)| {
                    let (buffer, offset, size) = (&window.buffer, window.offset, window.len.try_into().ok());
                    wgpu::BindGroupEntry {
                        binding,
                        resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
                    }
                })
                .collect();
            let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            });
            let mut pass = self.encoder(state).begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(groups as u32, 1, 1);
            drop(pass);
            if state.parameters.len() as u64 == self.parameters.size() {
                self.submit(state);
            }
        })
    }

    fn flush(&self) -> Outcome<()> {
        self.scoped(Fault::Lost, |state| self.submit(state))
    }

    fn read<'a>(&'a self, from: &'a Memory, offset: usize, to: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move {
            for (number, block) in to.chunks_mut(self.setup.staging_bytes).enumerate() {
                self.read_block(from.get()?, offset + number * self.setup.staging_bytes, block).await?;
            }
            Ok(())
        })
    }
}
