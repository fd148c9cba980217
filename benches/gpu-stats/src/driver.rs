//! Compiles WGSL with Mesa's drivers for AMD's and Intel's GPUs. AMD's can be told to pretend that a chip is there, and
//! `intel.c` pretends for Intel's. Each opens a device that runs nothing, but compiles just as it would for that chip.
#![allow(unsafe_code, reason = "it calls Vulkan directly")]

use std::ffi::CStr;

use anyhow::{Context, Result, anyhow};
use ash::{khr, vk};
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu_pooling::Dispatch;

/// An RDNA 2 chip, as in the Radeon RX 6800. `machine` knows this generation's instructions.
const CHIP: &str = "navi21";
/// A compile's time is the best of this many. On a virtual machine, one alone can be out by half.
const TIMINGS: u32 = 3;

pub struct Compiled {
    pub assembly: String,
    pub group_size: u32,
    pub registers: u64,
    /// How much of its registers AMD's compiler spills to memory, and how much Intel's does.
    pub spilled: [u64; 2],
    /// From WGSL to machine code.
    pub milliseconds: f64,
}

pub struct Drivers {
    amd: Driver,
    intel: Driver,
    _library: ash::Entry,
}

struct Driver {
    device: ash::Device,
    properties: khr::pipeline_executable_properties::Device,
}

impl Drivers {
    /// Call this before any other thread starts, because it sets environment variables.
    pub fn open() -> Result<Self> {
        let manifest = |maker| format!("/usr/share/vulkan/icd.d/{maker}_icd.{}.json", std::env::consts::ARCH);
        // SAFETY: there is one thread, and every structure outlives the call that reads it.
        unsafe {
            std::env::set_var("VK_ICD_FILENAMES", ["radeon", "intel"].map(manifest).join(":"));
            std::env::set_var("RADV_FORCE_FAMILY", CHIP);
            std::env::set_var("RADV_DEBUG", "nocache");
            std::env::set_var("MESA_SHADER_CACHE_DISABLE", "true");
            let library = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = library
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let open = |maker: &str, vendor: u32| -> Result<Driver> {
                let mut chips = instance.enumerate_physical_devices()?.into_iter();
                let chip =
                    chips.find(|&chip| instance.get_physical_device_properties(chip).vendor_id == vendor);
                let chip = chip.with_context(|| format!("{maker}'s driver has no device"))?;
                let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
                let extensions = [khr::pipeline_executable_properties::NAME.as_ptr()];
                let mut feature = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
                    .pipeline_executable_info(true);
                let wanted = vk::DeviceCreateInfo::default()
                    .queue_create_infos(&queues)
                    .enabled_extension_names(&extensions)
                    .push_next(&mut feature);
                let device = instance.create_device(chip, &wanted, None)?;
                let properties = khr::pipeline_executable_properties::Device::new(&instance, &device);
                Ok(Driver { device, properties })
            };
            Ok(Self { amd: open("AMD", 0x1002)?, intel: open("Intel", 0x8086)?, _library: library })
        }
    }

    pub fn compile(&self, dispatch: &Dispatch) -> Result<Compiled> {
        use vk::{DescriptorType as Kind, PipelineCreateFlags as Flags};
        let (wgsl, mut bindings) = (&dispatch.wgsl(), vec![(0, Kind::UNIFORM_BUFFER)]);
        bindings.extend(dispatch.buffers().iter().map(|it| (it.index, Kind::STORAGE_BUFFER)));
        let image = |writable| if writable { Kind::STORAGE_IMAGE } else { Kind::SAMPLED_IMAGE };
        bindings.extend(dispatch.textures().iter().map(|it| (it.index, image(it.writable))));
        let mut milliseconds = f64::INFINITY;
        for _ in 0..TIMINGS {
            let started = busy_milliseconds()?;
            self.amd.with_pipeline(&translate(wgsl)?.0, &bindings, Flags::empty(), |_| Ok(()))?;
            milliseconds = milliseconds.min(busy_milliseconds()? - started);
        }
        let (words, group_size) = translate(wgsl)?;
        let spilled_on_intel =
            self.intel.with_pipeline(&words, &bindings, Flags::CAPTURE_STATISTICS_KHR, |executable| {
                self.intel.total(executable, &["Spill Count"])
            })?;

        // Keeping the listings takes time of its own, so they come from a second compile.
        let capture = Flags::CAPTURE_STATISTICS_KHR | Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        self.amd.with_pipeline(&words, &bindings, capture, |executable| {
            Ok(Compiled {
                assembly: self.amd.assembly(executable)?,
                group_size,
                registers: self.amd.total(executable, &["VGPRs"])?,
                spilled: [
                    self.amd.total(executable, &["Spilled VGPRs", "Spilled SGPRs", "Scratch size"])?,
                    spilled_on_intel,
                ],
                milliseconds,
            })
        })
    }
}

impl Driver {
    fn with_pipeline<T>(
        &self,
        words: &[u32],
        bindings: &[(u32, vk::DescriptorType)],
        flags: vk::PipelineCreateFlags,
        inspect: impl FnOnce(&vk::PipelineExecutableInfoKHR<'_>) -> Result<T>,
    ) -> Result<T> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let binding = |&(index, kind): &(u32, vk::DescriptorType)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index)
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(stage)
        };
        let (device, bindings) = (&self.device, bindings.iter().map(binding).collect::<Vec<_>>());
        // SAFETY: each object is destroyed after its last use, and the SPIR-V has been validated.
        unsafe {
            let set = device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?;
            let layout = device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&[set]), None)?;
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            let entry =
                vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main");
            let wanted = vk::ComputePipelineCreateInfo::default().flags(flags).stage(entry).layout(layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[wanted], None)
                .map_err(|(_, error)| error)?[0];
            let result = inspect(&vk::PipelineExecutableInfoKHR::default().pipeline(pipeline));
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(module, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_set_layout(set, None);
            result
        }
    }

    /// The sum of the statistics that have these names.
    fn total(&self, executable: &vk::PipelineExecutableInfoKHR<'_>, names: &[&str]) -> Result<u64> {
        // SAFETY: the pipeline is alive, and all of Mesa's statistics are 64-bit integers.
        unsafe {
            let all = self.properties.get_pipeline_executable_statistics(executable)?;
            let value = |name: &&str| {
                let found = all
                    .iter()
                    .find(|it| it.name_as_c_str().is_ok_and(|own| own.to_bytes() == name.as_bytes()));
                Ok(found.with_context(|| format!("the driver gave no {name}"))?.value.u64)
            };
            names.iter().map(value).sum()
        }
    }

    fn assembly(&self, executable: &vk::PipelineExecutableInfoKHR<'_>) -> Result<String> {
        // SAFETY: the pipeline is alive, and the one listing with a buffer has room for all of its text.
        unsafe {
            let mut listings =
                self.properties.get_pipeline_executable_internal_representations(executable)?;
            let listing = listings.iter_mut().find(|it| it.name_as_c_str() == Ok(c"Assembly"));
            let listing = listing.context("this build of RADV has no disassembler")?;
            let mut text = vec![0_u8; listing.data_size];
            listing.p_data = text.as_mut_ptr().cast();
            let (fill, mut count) = (
                self.properties.fp().get_pipeline_executable_internal_representations_khr,
                listings.len() as u32,
            );
            fill(self.device.handle(), executable, &mut count, listings.as_mut_ptr()).result()?;
            Ok(CStr::from_bytes_until_nul(&text)?.to_str()?.to_owned())
        }
    }
}

/// SPIR-V as wgpu writes it for a driver that checks buffer accesses itself, and the workgroup's size.
fn translate(wgsl: &str) -> Result<(Vec<u32>, u32)> {
    let mut module =
        naga::front::wgsl::parse_str(wgsl).map_err(|error| anyhow!(error.emit_to_string(wgsl)))?;
    naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = info.map_err(|error| anyhow!(error.emit_to_string(wgsl)))?;
    let options = spv::Options {
        lang_version: (1, 5),
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    Ok((spv::write_vec(&module, &info, &options, None)?, module.entry_points[0].workgroup_size[0]))
}

/// How long this thread has been on a core, which other work on the machine hardly changes.
fn busy_milliseconds() -> Result<f64> {
    // The kernel brings the figure up to date when a thread gives way.
    std::thread::yield_now();
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(figures.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e6)
}
