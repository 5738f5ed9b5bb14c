mod host;
mod vulkan;
