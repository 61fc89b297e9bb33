"""ViennaCL is all headers, so the test builds a program with it."""

PROGRAM = r"""
// Prints the relative error of ViennaCL's dense, sparse and iterative algorithms, against loops on the host.
#define VIENNACL_WITH_OPENCL

#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <vector>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/inner_prod.hpp>
#include <viennacl/linalg/lu.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>

namespace {

constexpr unsigned kSize = 70;
using Vector = std::vector<float>;
using Matrix = std::vector<Vector>;

float dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return static_cast<float>(sum);
}

Vector product(const Matrix& matrix, const Vector& vector) {
  Vector result;
  for (const Vector& row : matrix) result.push_back(dot(row, vector));
  return result;
}

viennacl::vector<float> upload(const Vector& values) {
  viennacl::vector<float> result(values.size());
  viennacl::copy(values, result);
  return result;
}

void report(const char* name, const viennacl::vector<float>& result, const Vector& expected) {
  Vector error(expected.size());
  viennacl::copy(result, error);
  for (size_t i = 0; i < error.size(); ++i) error[i] -= expected[i];
  std::cout << name << ' ' << std::sqrt(dot(error, error) / dot(expected, expected)) << '\n';
}

}  // namespace

int main() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(0, 1);

  // Symmetric, with a heavy diagonal, so that both solvers apply.
  Vector x(kSize);
  Matrix a(kSize, Vector(kSize));
  std::vector<std::map<unsigned, float>> entries(kSize);
  for (unsigned i = 0; i < kSize; ++i) {
    x[i] = uniform(random);
    entries[i][i] = a[i][i] = 20;
    for (unsigned j = i % 5; j < i; j += 5) entries[i][j] = entries[j][i] = a[i][j] = a[j][i] = uniform(random);
  }
  const Vector b = product(a, x);

  viennacl::matrix<float> dense(kSize, kSize);
  viennacl::compressed_matrix<float> sparse(kSize, kSize);
  viennacl::copy(a, dense);
  viennacl::copy(entries, sparse);

  report("inner_product", upload({viennacl::linalg::inner_prod(upload(x), upload(b))}), {dot(x, b)});
  report("matrix_vector", viennacl::linalg::prod(dense, upload(x)), b);
  const viennacl::matrix<float> square = viennacl::linalg::prod(dense, dense);
  report("matrix_matrix", viennacl::linalg::prod(square, upload(x)), product(a, b));
  report("sparse_vector", viennacl::linalg::prod(sparse, upload(x)), b);
  report("conjugate_gradient", viennacl::linalg::solve(sparse, upload(b), viennacl::linalg::cg_tag(1e-6, 20)), x);

  viennacl::vector<float> solution = upload(b);
  viennacl::linalg::lu_factorize(dense);
  viennacl::linalg::lu_substitute(dense, solution);
  report("lu", solution, x);
}
"""


def test_linear_algebra(run, kernels_run, tmp_path):
    (tmp_path / "program.cpp").write_text(PROGRAM)
    run("g++", "-std=c++14", "-w", "program.cpp", "-lOpenCL", "-o", "program", cwd=tmp_path)
    errors = dict(line.split() for line in run(tmp_path / "program").splitlines())
    assert len(errors) == 6 and all(float(error) < 1e-5 for error in errors.values()), errors
