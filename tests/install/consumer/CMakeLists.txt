cmake_minimum_required(VERSION 3.20)
project(consumer C CXX)

find_package(texc 0.1 REQUIRED)

# install.sh makes main.cpp, as a copy of main.c.
add_executable(from_c main.c)
add_executable(from_cpp main.cpp)
target_link_libraries(from_c PRIVATE texc::texc)
target_link_libraries(from_cpp PRIVATE texc::texc)
