#pragma version(1)
#pragma rs java_package_name(com.example.module)
