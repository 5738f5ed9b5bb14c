mod host;
mod shipped;
mod vulkan;
