// Shop split MICROSECONDS   serves requests whose time splits 40:30:20:10 between four paths
// Shop shapes               spends its time in stacks of many shapes
// Shop waiting              sleeps
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace App;

interface IPayer { long pay(int turns); }

class Cart : IPayer
{
    [MethodImpl(NoInlining)] public long pay(int turns) => Shop.spin(turns) + 1;
}

class Shelf<T>
{
    [MethodImpl(NoInlining)] public long größe<U>(int turns) => Shop.spin(turns) + 1;

    public class Row
    {
        [MethodImpl(NoInlining)] public long count(int turns) => Shop.spin(turns) + 1;
    }
}

struct Price : IComparable<Price>
{
    [MethodImpl(NoInlining)] public int CompareTo(Price other) => (int)Shop.spin(Shop.Turns) & 1;
}

// Adding 1 keeps each call from being a tail call.
static unsafe class Shop
{
    public const int Turns = 20000;
    static readonly IPayer cart = new Cart();

    [MethodImpl(NoInlining)]
    public static long spin(int turns)
    {
        long total = 0;
        for (int i = 0; i < turns; i++) total = (total + i) % 1021;
        return total;
    }

    [MethodImpl(NoInlining)] static long query(int turns) => spin(turns) + 1;
    [MethodImpl(NoInlining)] static long browse(int turns) => query(turns) + 1;
    [MethodImpl(NoInlining)] static long search(int turns) => spin(turns) + 1;
    [MethodImpl(NoInlining)] static long rows(int turns) => spin(turns) + 1;
    [MethodImpl(NoInlining)] static long export(int turns) => rows(turns) + 1;
    [MethodImpl(NoInlining)] static long checkout(int turns) => cart.pay(turns) + 1;

    // Serves 100 requests.
    [MethodImpl(NoInlining)]
    static void serve(int turns)
    {
        for (int i = 0; i < 100; i++)
        {
            int lot = i * 37 % 100;
            _ = lot < 40 ? browse(turns) : lot < 70 ? search(turns) : lot < 90 ? export(turns) : checkout(turns);
        }
    }

    [MethodImpl(NoInlining)] static long descend(int depth) => (depth > 0 ? descend(depth - 1) : spin(Turns)) + 1;
    [MethodImpl(NoInlining)] static void sorting() => new List<Price> { new(), new() }.Sort();

    [MethodImpl(NoInlining)]
    static long allocating(int size)
    {
        Span<byte> room = stackalloc byte[size];
        return spin(Turns) + room[0];
    }

    [MethodImpl(NoInlining)]
    static long catching()
    {
        try { throw new InvalidOperationException(); }
        catch (InvalidOperationException) { return spin(Turns) + 1; }
    }

    [DllImport("libc")]
    static extern void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);

    [UnmanagedCallersOnly] static int compare(int* a, int* b) => (int)spin(Turns) & 1;

    [MethodImpl(NoInlining)]
    static void calling()
    {
        int* items = stackalloc int[2];
        qsort(items, 2, sizeof(int), &compare);
    }

    static Func<long> emit()
    {
        var method = new DynamicMethod("emitted", typeof(long), null, typeof(Shop));
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Ldc_I4, Turns);
        code.Emit(OpCodes.Call, typeof(Shop).GetMethod("spin"));
        code.Emit(OpCodes.Neg);
        code.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<long>>();
    }

    [MethodImpl(NoInlining)]
    static void shapes()
    {
        var emitted = emit();
        for (int round = 0; ; round++)
        {
            descend(300);
            new Shelf<string>().größe<int>(Turns);
            new Shelf<int>.Row().count(Turns);
            sorting();
            allocating(round % 2 == 0 ? 100 : 3000);
            catching();
            calling();
            emitted();
            _ = Enumerable.Range(0, 1).Select(_ => spin(Turns) + 1).ToList();
            Tasks.pooled().Wait();
            if (round == 0) Console.WriteLine("0 0");
        }
    }

    [MethodImpl(NoInlining)]
    static void waiting()
    {
        Console.WriteLine("0 0");
        while (true) Thread.Sleep(100);
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "shapes") shapes();
        if (arguments[0] == "waiting") waiting();
        var clock = Stopwatch.StartNew();
        // A turn takes about 4 ns.
        int turns = (int)(double.Parse(arguments[1]) * 250);
        for (long served = 100, reported = 0; ; served += 100)
        {
            serve(turns);
            if (clock.ElapsedMilliseconds - reported < 50) continue;
            reported = clock.ElapsedMilliseconds;
            Console.WriteLine($"{served} {clock.Elapsed.TotalSeconds}");
        }
    }
}

static class Tasks
{
    public static async Task<long> pooled()
    {
        await Task.Yield();
        return Shop.spin(Shop.Turns) + 1;
    }
}
