mod calls;
mod host;
mod images;
mod shipped;
mod vulkan;
