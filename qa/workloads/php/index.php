<?php
// A page for php-fpm.
require __DIR__ . '/shop.php';

serve((int) $_GET['turns']);
$status = function_exists('opcache_get_status') ? opcache_get_status(false) : [];
echo empty($status['jit']['on']) ? 'interpreted' : 'compiled';
