# Grafana's data source for `pmflamegraph serve`. Copy it to /etc/grafana/provisioning/datasources/.
apiVersion: 1
datasources:
  - name: PCP profiles
    uid: pcp-profiles
    type: grafana-pyroscope-datasource
    access: proxy
    # With --listen on another host: https://HOST:24380
    url: http://127.0.0.1:24380
    basicAuth: true
    basicAuthUser: grafana
    jsonData:
      minStep: 15s
      # For a certificate from an authority of your own, uncomment this and tlsCACert.
      # tlsAuthWithCACert: true
    secureJsonData:
      # The token of --read-token-file.
      basicAuthPassword: $__file{/etc/grafana/pcp-profiles.token}
      # tlsCACert: $__file{/etc/grafana/pcp-profiles-ca.pem}
