"""Machine code for products of small float32 matrices, in tiles that fill the vector registers.

At these sizes BLAS spends as long on packing as on multiplying, and cannot apply a ReLU on the way.
Sizes are fixed when the code is made, and nothing checks the bounds of an array when it runs.
"""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from llvmlite import binding, ir

binding.initialize_native_target()
binding.initialize_native_asmprinter()
_FEATURES = binding.get_host_cpu_features()
# The numbers in a register, and the rows and the vectors of sums that a tile can keep in registers.
LANES, _MOST_SUMS, _MOST_VECTORS = (16, 24, 4) if _FEATURES.get("avx512f") else (8, 12, 2)

_INDEX, _FLOAT = ir.IntType(64), ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, LANES)


class Matrix(NamedTuple):
    """Where a matrix starts, and the steps from row to row and from column to column."""

    pointer: Any
    row: int
    column: int = 1

    @property
    def T(self) -> "Matrix":
        return Matrix(self.pointer, self.column, self.row)


class Code:
    """A function being written, of a count and of pointers to float32 numbers."""

    def __init__(self, pointers: int) -> None:
        kinds = [_INDEX, *[_FLOAT.as_pointer()] * pointers]
        self._function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), kinds), "kernel")
        self._builder = ir.IRBuilder(self._function.append_basic_block())
        self.count, *self.pointers = self._function.args

    def compiled(self) -> Callable[..., None]:
        """The function, which takes addresses and releases the interpreter's lock."""
        self._builder.ret_void()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            binding.get_host_cpu_name(), _FEATURES.flatten(), opt=3, jit=True
        )
        module = binding.parse_assembly(str(self._function.module))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        kind = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(self.pointers))
        function: Any = kind(engine.get_function_address("kernel"))
        function.owner_of_the_code = engine
        return function  # type: ignore[no-any-return]

    def at(self, matrix: Matrix, row: Any = 0, column: Any = 0) -> Matrix:
        """The matrix from an entry on."""
        builder, pointer = self._builder, matrix.pointer
        for index, step in ((row, matrix.row), (column, matrix.column)):
            is_known = isinstance(index, int)
            offset = _INDEX(index * step) if is_known else builder.mul(index, _INDEX(step))
            pointer = builder.gep(pointer, [offset], inbounds=True)
        return matrix._replace(pointer=pointer)

    @contextlib.contextmanager
    def loop(self, stop: Any, step: int = 1) -> Iterator[Any]:
        """`for index in range(0, stop, step)`, where `stop` is positive."""
        builder, before = self._builder, self._builder.block
        builder.branch(body := builder.append_basic_block())
        builder.position_at_end(body)
        index = builder.phi(_INDEX)
        index.add_incoming(_INDEX(0), before)
        yield index
        index.add_incoming(following := builder.add(index, _INDEX(step)), builder.block)
        goes_on = builder.icmp_signed(
            "<", following, _INDEX(stop) if isinstance(stop, int) else stop
        )
        builder.cbranch(goes_on, body, after := builder.append_basic_block())
        builder.position_at_end(after)

    def copy(self, block: Matrix, whole: Any, first: Any, rows: int, inwards: bool) -> None:
        """Between a block and the rows of `whole` from `first` on, which are zeros past `count`."""
        builder, rest = self._builder, self._builder.sub(self.count, first)
        present = builder.select(builder.icmp_signed("<", rest, _INDEX(rows)), rest, _INDEX(rows))
        size, bytes = builder.mul(present, _INDEX(4 * block.row)), ir.IntType(8).as_pointer()
        inside, outside = (
            builder.bitcast(own.pointer, bytes)
            for own in (block, self.at(Matrix(whole, block.row), first))
        )
        declare, is_volatile = self._function.module.declare_intrinsic, ir.IntType(1)(0)
        ends = (inside, outside) if inwards else (outside, inside)
        builder.call(declare("llvm.memcpy", [bytes, bytes, _INDEX]), [*ends, size, is_volatile])
        if inwards:
            gap = builder.gep(inside, [size]), builder.sub(_INDEX(4 * rows * block.row), size)
            zeroing = declare("llvm.memset", [bytes, _INDEX])
            builder.call(zeroing, [gap[0], ir.IntType(8)(0), gap[1], is_volatile])

    def product(
        self,
        out: Matrix,
        left: Matrix,
        right: Matrix,
        sizes: tuple[int, int, int],
        start: Matrix | None = None,
        gate: Matrix | None = None,
    ) -> None:
        """out = start + left @ right, but zero where `gate`, which may be `out`, is not positive.

        `sizes` are the rows, the inner size and the columns, which are rounded up to whole vectors.
        If that makes the rows of `out` overlap, each overwrites the excess of the one before.
        """
        rows, inner, vectors = *sizes[:2], -(-sizes[2] // LANES)
        width = next(n for n in range(_MOST_VECTORS, 0, -1) if vectors % n == 0)
        most = 1 if width < vectors and out.row < vectors * LANES else _MOST_SUMS // width
        height = -(-rows // -(-rows // most))

        def band(top: Any, height: int) -> None:
            with self.loop(vectors * LANES, width * LANES) as side:
                there = (own and self.at(own, top, side) for own in (out, start, gate))
                factors = self.at(left, top), self.at(right, 0, side)
                self._tile((height, inner, width), factors, gate is out, *there)

        with self.loop(rows - rows % height, height) as top:
            band(top, height)
        if rows % height:
            band(rows - rows % height, rows % height)

    def _tile(
        self, sizes: Any, factors: Any, is_relu: bool, out: Any, start: Any, gate: Any
    ) -> None:
        builder, (height, inner, width), zero = self._builder, sizes, _VECTOR(None)
        places = [(row, column) for row in range(height) for column in range(width)]
        firsts = [zero if start is None else self._load(start, *place) for place in places]
        before, sums = builder.block, []
        with self.loop(inner) as k:
            totals = [builder.phi(_VECTOR) for _ in places]
            left, right = self.at(factors[0], 0, k), self.at(factors[1], k)
            vectors = [self._load(right, 0, column) for column in range(width)]
            for (row, column), total, first in zip(places, totals, firsts, strict=True):
                if column == 0:
                    spread = self._broadcast(builder.load(self.at(left, row).pointer))
                term = builder.fmul(spread, vectors[column], flags=["contract"])
                sums.append(builder.fadd(total, term, flags=["contract"]))
                total.add_incoming(first, before)
                total.add_incoming(sums[-1], builder.block)
        for place, value in zip(places, sums, strict=True):
            if gate is not None:
                sign = value if is_relu else self._load(gate, *place)
                value = builder.select(builder.fcmp_ordered("<=", sign, zero), zero, value)
            builder.store(value, self._vector(out, *place), align=4)

    def _vector(self, matrix: Matrix, row: int, number: int) -> Any:
        pointer = self.at(matrix, row, number * LANES).pointer
        return self._builder.bitcast(pointer, _VECTOR.as_pointer())

    def _load(self, matrix: Matrix, row: int, number: int) -> Any:
        return self._builder.load(self._vector(matrix, row, number), align=4)

    def _broadcast(self, number: Any) -> Any:
        first = self._builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
        return self._builder.shuffle_vector(
            first, first, ir.VectorType(ir.IntType(32), LANES)(None)
        )
